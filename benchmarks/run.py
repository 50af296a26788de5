"""Prints the tables of docs/speed.md and of the README here: python benchmarks/run.py [SECTION ...]"""

import sys

import bare
import by_hand
import clickhouse_marks
import engines
import limits
import monitoring
import postgres_marks
import scorecards
import shapes
import stages
import sweep
import versus
import ways

SECTIONS = {
    "versus": versus.rows,
    "by_hand": by_hand.rows,
    "bare": bare.rows,
    "searches": scorecards.searches,
    "scorecards": scorecards.rows,
    "cards": scorecards.cards,
    "monitoring": monitoring.rows,
    "quality": scorecards.quality,
    "sweep": sweep.rows,
    "shapes": shapes.rows,
    "ways": ways.rows,
    "small": limits.small,
    "large": limits.large,
    "engines": engines.rows,
    "postgres": engines.postgres,
    "postgres_marks": postgres_marks.rows,
    "clickhouse_marks": clickhouse_marks.rows,
    "spark": engines.spark,
    "stages": stages.rows,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"Unknown section {unknown.pop()}. Choose from: {', '.join(SECTIONS)}")
    for section in sys.argv[1:] or SECTIONS:
        print(f"\n## {section}\n")
        for index, row in enumerate(SECTIONS[section]()):
            print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row), "|", flush=True)
            if index == 0:
                print("|" + " --- |" * len(row))
