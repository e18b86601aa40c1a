"""Scorers, embedders, captioners and judges. torch, transformers and httpx2 are imported only when one is used."""
