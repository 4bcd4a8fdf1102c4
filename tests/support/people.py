"""A table in which a category is a person: 60 people with four rows each."""

EMAILS = [f"person{number:02}@example.org" for number in range(60)]
ROWS = [
    {"email": email, "age": 20 + number % 7, "ward": ["east", "west", "north"][number % 3], "diagnosis": diagnosis}
    for number, email in enumerate(EMAILS)
    for diagnosis in ["flu" if number % 3 == 0 or number * number % 11 < 4 else "gout"] * 4
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}


def emails_in(text):
    return {email for email in EMAILS if email.partition("@")[0] in text}
