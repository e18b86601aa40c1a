"""Scorers, embedders, captioners and judges. torch, transformers and openai are imported only when one is used."""
