"""The default encoder in torch, to fine-tune it under a head."""

from collections.abc import Sequence

import torch
import transformers
from torch import Tensor, nn

from guards._monitors.core.encoders import Vectors, Window
from guards._monitors.core.passages import Tokens
from guards._monitors.heads.head import Head
from guards._monitors.training import minilm
from guards._monitors.training.examples import Table
from guards._monitors.training.fitting import TrainingData, train_per_turn
from redteam.models import hub_file

_OPENING, _CLOSING = 101, 102
_AT_ONCE = 16
_EPOCHS = 2


class Trunk(nn.Module):
    """Gives the token states that the exported encoder does, before quantisation."""

    def __init__(self, taps: Sequence[int]) -> None:
        super().__init__()
        self._taps = taps
        config = transformers.BertConfig.from_json_file(hub_file(minilm.NAME, "config.json"))
        config.num_hidden_layers = max(taps)
        config.hidden_dropout_prob = config.attention_probs_dropout_prob = (
            0.0  # The features are noisy already.
        )
        self.bert = transformers.BertModel(config, add_pooling_layer=False)
        weights = minilm.pretrained()
        self.bert.load_state_dict({name: torch.from_numpy(weights[name]) for name in self.bert.state_dict()})
        self.bert.embeddings.requires_grad_(False)

    def forward(self, windows: Sequence[Window]) -> list[Tensor]:
        order = sorted(range(len(windows)), key=lambda at: len(windows[at]))  # Like lengths pad least.
        found: dict[int, Tensor] = {}
        for start in range(0, len(order), _AT_ONCE):
            places = order[start : start + _AT_ONCE]
            found |= zip(places, self._states([windows[at] for at in places]), strict=True)
        return [found[at] for at in range(len(windows))]

    def _states(self, windows: Sequence[Window]) -> list[Tensor]:
        rows = [torch.tensor([_OPENING, *window, _CLOSING]) for window in windows]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
        layers = self.bert(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        states = torch.cat([layers[tap] for tap in self._taps], 2)
        return list(torch.split(states[mask], [len(row) for row in rows]))


def tune(head: Head, table: Table[Tokens], data: TrainingData, taps: Sequence[int]) -> dict[str, Vectors]:
    """Train the encoder together with a head that already fits it, and return the encoder's weights."""
    trunk, passages = Trunk(taps), list(table)
    encoded: dict[int, Tensor] = {}

    def live(rows: Tensor) -> list[Tensor]:
        new = [row for row in dict.fromkeys(rows.tolist()) if row not in encoded]
        encoded.update(zip(new, trunk([passages[row].ids for row in new]), strict=True))
        return [encoded[row] for row in rows.tolist()]

    head.features.live = live
    groups = [*head.groups(0.1), {"params": list(trunk.bert.encoder.parameters()), "lr": 1e-4}]
    with head.register_forward_pre_hook(lambda *_: encoded.clear()):  # The parts share one pass a batch.
        train_per_turn(head, data, groups, data.steps(_EPOCHS), "Tuning the encoder", checks=2 * _EPOCHS)
    head.features.live = None
    return {name: weight.numpy() for name, weight in trunk.bert.state_dict().items()}
