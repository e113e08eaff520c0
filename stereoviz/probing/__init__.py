"""The probe, the head game, its Shapley estimators and ablation."""
