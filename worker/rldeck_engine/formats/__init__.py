"""Models in other tools' formats: ONNX, and Stable-Baselines3's zip."""
