"""The parts of a head, each written once, in torch. Serving runs their ONNX exports."""
