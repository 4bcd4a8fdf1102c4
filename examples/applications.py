"""Writes made-up loan applications: those of 2024 and 2025 to applications.csv, and those of 2026 to later.csv.

No row is about a real person. About one loan in ten goes bad, and a customer may apply several times.
With --small it writes made_up_credit.csv, the 3,000 rows that the web page offers as an example.
"""

import csv
import math
import random
import sys
from datetime import date, timedelta
from pathlib import Path

N_CUSTOMERS, N_SMALL = 10_000, 3_000
FIRST_DAY, N_DAYS, LATER = date(2024, 1, 1), 3 * 365, date(2026, 1, 1)


def applications_of(customer, chance):
    age, habits, bankrupt = chance.randint(20, 70), chance.gauss(0, 1), chance.random() < 0.03
    income, score = round(chance.lognormvariate(10.7, 0.5), -2), round(690 - 40 * habits + chance.gauss(0, 40))
    sex, home = chance.choice("FM"), chance.choices(["rent", "mortgage", "own"], [5, 4, 1])[0]
    for _ in range(chance.randint(1, 5)):
        debt_ratio, late_payments = chance.betavariate(2, 5), max(0, round(chance.gauss(0.5 * habits - 0.3, 1)))
        log_odds = -4.3 + 0.9 * habits + 4 * debt_ratio + 0.3 * late_payments + 0.4 * (home == "rent") + bankrupt
        yield {
            "customer_no": customer,
            "app_date": FIRST_DAY + timedelta(chance.randrange(N_DAYS)),
            "age": age,
            "sex": sex,
            "income": round(income) if chance.random() > 0.1 else None,
            "bureau_score": score if chance.random() > 0.04 else None,
            "debt_ratio": round(debt_ratio, 2),
            "late_payments": late_payments,
            "bankrupt": "Y" if bankrupt else "N",
            "home": home,
            "status": "bad" if chance.random() < 1 / (1 + math.exp(-log_odds)) else "good",
        }


def write(name, rows):
    with Path(name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def main():
    chance, is_small = random.Random(0), "--small" in sys.argv
    rows = [row for number in range(N_CUSTOMERS) for row in applications_of(100_000 + number, chance)]
    rows = sorted(rows[:N_SMALL] if is_small else rows, key=lambda row: row["app_date"])
    rows = [{"application_id": f"A{number:06}", **row} for number, row in enumerate(rows, 1)]
    if is_small:
        write("made_up_credit.csv", rows)
    else:
        write("applications.csv", [row for row in rows if row["app_date"] < LATER])
        write("later.csv", [row for row in rows if row["app_date"] >= LATER])


if __name__ == "__main__":
    main()
