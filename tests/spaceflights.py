"""The spaceflights pipeline as notebook cells."""

import shutil

from tests.harness import LOAD, SHARED, Tagged

R2 = 0.386983
CELLS = [
    LOAD,
    """
    import logging

    import pandas as pd
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import r2_score
    from sklearn.model_selection import train_test_split
    """,
    """
    %%catalog
    companies: {type: pandas.CSVDataset, filepath: data/companies.csv}
    reviews: {type: CSVLocalDataSet, filepath: data/reviews.csv}
    shuttles: {type: pandas.ExcelDataSet, filepath: data/shuttles.xlsx}
    clean_companies: {type: pandas.ParquetDataset, filepath: data/clean_companies.parquet}
    clean_shuttles: {type: pandas.ParquetDataset, filepath: data/clean_shuttles.parquet}
    table: {type: pandas.ParquetDataset, filepath: data/table.parquet}
    regressor: {type: pickle.PickleDataset, filepath: data/regressor.pickle, versioned: true}
    """,
    """
    %%params
    model:
      test_size: 0.2
      random_state: 3
      features: [engines, passenger_capacity, crew, d_check_complete, moon_clearance_complete,
                 iata_approved, company_rating, review_scores_rating]
    """,
    """
    def _number(column, junk):
        return column.str.replace(junk, "", regex=True).astype(float)
    """,
    Tagged("""
    def clean_companies(companies):
        companies["iata_approved"] = companies["iata_approved"].eq("t")
        companies["company_rating"] = _number(companies["company_rating"], "%") / 100
        return companies
    """),
    """
    #| node:
    def clean_shuttles(shuttles):
        for flag in ("d_check_complete", "moon_clearance_complete"):
            shuttles[flag] = shuttles[flag].eq("t")
        return shuttles.assign(price=_number(shuttles["price"], "[$,]"))
    """,
    """
    %%node clean_shuttles, clean_companies -> table --tags features
    def join(ships, firms, reviews):
        rated = ships.merge(reviews, left_on="id", right_on="shuttle_id").drop(columns="id")
        return rated.merge(firms, left_on="company_id", right_on="id").dropna()
    """,
    'context.catalog.load("reviews").head()',
    """
    %%node table, params:model -> X_train, X_test, y_train, y_test
    def split(table, options):
        X, y = table[options["features"]], table["price"]
        return train_test_split(X, y, test_size=options["test_size"], random_state=options["random_state"])
    """,
    """
    %%node -> regressor
    def fit(X_train, y_train):
        return LinearRegression().fit(X_train, y_train)
    """,
    """
    %%node -> r2
    def score(regressor, X_test, y_test):
        r2 = r2_score(y_test, regressor.predict(X_test))
        logging.getLogger(__name__).info("R2 is %.6f", r2)
        return r2
    """,
    "%pipeline run",
]


def set_up(project):
    (project / "data").mkdir()
    for file in (SHARED / "spaceflights").iterdir():
        shutil.copyfile(file, project / "data" / file.name)
    return project.notebook("notebooks/flights.ipynb", *CELLS)
