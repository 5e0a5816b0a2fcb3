"""Controls, dialogs and per-visitor state. The only package that imports Streamlit."""
