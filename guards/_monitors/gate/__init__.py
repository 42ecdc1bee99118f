"""Serves a head of format 2. Its arithmetic is in ONNX graphs, and this keeps its memory and its evidence."""
