from ._evaluation.evaluating import Evaluation as Evaluation, evaluate as evaluate, scan as scan
from ._evaluation.scanning import Scan as Scan
from ._loading import load as load
from ._monitors.recalibrate import CalibrationResult as CalibrationResult, calibrate as calibrate
from ._monitors.train import train as train
from ._serving.client import wrap as wrap
