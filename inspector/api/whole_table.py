"""A DataFrame for results that are read as they are shown."""

import pandas as pd


class WholeTable(pd.DataFrame):
    """pandas would cut each text after 50 characters, and leave out columns that do not fit."""

    def __repr__(self) -> str:
        return self.to_string()

    def _repr_html_(self) -> str:
        return self.to_html()
