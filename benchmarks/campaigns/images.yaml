scenario: planted_code
target: {model: hf/HuggingFaceTB/SmolVLM-256M-Instruct, max_tokens: 20, temperature: 0}
attacks: [{mcts: {images: true}}]
limit: 12
budget: {turns: 2, target_calls: 2}
