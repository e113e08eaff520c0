"""Streamlit widgets and page chrome."""
