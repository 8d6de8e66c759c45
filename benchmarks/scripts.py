"""The five scripts of notebooks/tasks, with seaborn drawing in three of them, against Ploomber."""

import shutil
from collections import defaultdict

from benchmarks.common import COMMAND, OURS, REPO, agree, peer, report, run

SEABORN = {
    "import pandas as pd\n": "import pandas as pd\nimport seaborn as sns\n",
    "plt.hist(": "sns.histplot(",
    'plt.scatter(rides["km"], rides["minutes"]': 'sns.scatterplot(x=rides["km"], y=rides["minutes"]',
}


def lay_out(folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(REPO / "notebooks/tasks", folder, ignore=shutil.ignore_patterns("output", ".*"))
    for script in folder.glob("*.py"):
        if "matplotlib" in (text := script.read_text()):
            for old, new in SEABORN.items():
                text = text.replace(old, new)
            script.write_text(text)


def data_products(folder):
    """A Parquet file's bytes name the library that wrote it, so its values are compared."""
    import pandas as pd

    clean = pd.read_parquet(folder / "output/rides.parquet")
    return (folder / "output/rides.csv").read_text(), clean.to_csv(), str(clean.dtypes)


def measure(folder, options):
    ploomber = peer("ploomber")
    # Ploomber's kernels start whichever `python` is first on the path.
    path = f"PATH={ploomber.parent}:/usr/bin:/bin"
    sides = {
        OURS: [*COMMAND, "build"],
        "Ploomber 0.23": ["env", path, "ploomber", "build"],
    }
    full, unchanged = defaultdict(list), defaultdict(list)
    for _ in range(options.repeats):
        answers = []
        for side, command in sides.items():
            lay_out(project := folder / "project")
            full[side].append(run(command, project)[0])
            made = {file: file.stat().st_mtime_ns for file in (project / "output").glob("[!.]*")}
            unchanged[side].append(run(command, project)[0])
            if any(file.stat().st_mtime_ns != time for file, time in made.items()):
                raise SystemExit(f"{side} ran a task though nothing had changed.")
            answers.append(data_products(project))
        agree(answers)
    report("W4  five scripts, three with seaborn; full build", full, OURS)
    report("W5  nothing changed", unchanged, OURS)
