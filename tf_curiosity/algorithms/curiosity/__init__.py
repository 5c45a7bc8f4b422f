"""The large-scale study of curiosity-driven learning (Burda, Edwards, Pathak et al., 2018)."""
