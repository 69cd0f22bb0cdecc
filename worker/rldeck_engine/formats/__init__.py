"""Files: rldeck's model bundle and training state, ONNX, and Stable-Baselines3's zip."""
