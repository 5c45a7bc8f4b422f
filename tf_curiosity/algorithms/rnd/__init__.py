"""Random network distillation (Burda, Edwards, Storkey and Klimov, 2018)."""
