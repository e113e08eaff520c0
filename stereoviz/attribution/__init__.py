"""Games on heads and their estimators, and attention and SHAP values of words."""
