"""Names and mail addresses, as pasted from a mail program or kept in a spreadsheet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from string import digits
from tempfile import TemporaryDirectory

from studyapp.domain.errors import InputError
from studyapp.domain.people import Person, clean_person, one_line, visible
from studyapp.formats.sheets import sheets_as_csv
from studyapp.formats.table import Table, open_text, read_table
from studyapp.formats.table_writer import unescape

MAX_PEOPLE = 500
MAX_LINES = 2000
MAX_BYTES = 2**20
MAX_CHARACTERS = 200_000

_HEADINGS = {
    "email": "e_mail email_address e_mail_address e_mail_adresse emails mail mail_address address",
    "name": "full_name display_name names reader pathologist participant",
    "first_name": "firstname first given_name forename vorname",
    "last_name": "lastname last family_name surname nachname",
}
_ALIASES = {alias: column for column, names in _HEADINGS.items() for alias in names.split()}

_QUOTED = r'"(?:[^"\\]|\\.|""){0,300}"'
# A spreadsheet puts a cell with a line break in quotation marks.
_LINE = re.compile(r'(?:(?<![^\t\n,;])"[^"@]{0,300}"|[^\n])+')
_CELL = re.compile(rf"([,;\t|]?)((?:{_QUOTED}|\([^()@]{{0,100}}\)|[^,;\t|])+)")
_WORD = re.compile(r'[^\s<>()\[\]",;]+')
_BRACKETED = re.compile(r"<([^<>]*)>|\[(mailto:[^\[\]]*)\]", re.IGNORECASE)
# Outlook repeats an address after itself, as a link.
_OUTLOOK_LINK = re.compile(r"(@[\w.-]{1,255})<mailto:[^<>]{0,300}>")
_LEAD_IN = re.compile(r"^\s*(?:(?:to|cc|bcc|from):|[-*•]\s|\d{1,3}[.)]\s)", re.IGNORECASE)
# What is left of an address that has lost its @.
_BROKEN = re.compile(r"<[^<>]*\.[a-z]{2,}>$|^\S{3,}\.[a-z]{2,}$|\sat\s\S+\.[a-z]{2,}$")


@dataclass
class PeopleList:
    """Each address once, with the line on which it first stands."""

    lines: dict[str, int] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    problems: list[tuple[int, str]] = field(default_factory=list)
    repeats: int = 0

    @property
    def people(self) -> list[Person]:
        return [Person(name, email) for email, name in self.names.items()]

    def add(self, line: int, name: str, address: str) -> None:
        try:
            name, email = clean_person(name, address)
        except InputError as error:
            self.refuse(line, str(error))
            return
        known = self.names.get(email)
        if known and name and known.casefold() != name.casefold():
            self.refuse(line, f'{email} is already on line {self.lines[email]}, as "{known}".')
            return
        self.repeats += known is not None
        self.lines.setdefault(email, line)
        self.names[email] = known or name
        if len(self.names) > MAX_PEOPLE:
            raise InputError(f"The list has more than {MAX_PEOPLE} people. Invite them in parts.")

    def refuse(self, line: int, why: str) -> None:
        self.problems.append((line, why))
        if len(self.problems) > MAX_PEOPLE:
            raise InputError(f"More than {MAX_PEOPLE} entries are unusable. Is it the right list?")

    def lacks_address(self, line: int, text: str) -> None:
        self.refuse(line, f'"{one_line(text)[:80]}" has no mail address.')


def read_pasted_people(text: str) -> PeopleList:
    return read_people_file(text.encode(errors="replace"), "The list")


def read_people_file(content: bytes, name: str) -> PeopleList:
    """A table with a column of addresses or, without such a heading, people line by line."""
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES >> 20} MB.")
    with TemporaryDirectory() as folder:
        path = Path(folder, f"list{Path(name).suffix.lower()[:6]}")
        path.write_bytes(content)
        try:
            return _read(path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None


def _read(path: Path) -> PeopleList:
    if path.suffix in (".xls", ".ods", ".numbers", ".docx", ".doc", ".pdf"):
        raise InputError(f"{path}: save it as XLSX or CSV, or copy the people and paste them.")
    if path.suffix == ".xlsx":
        sheets = {name: text for name, text in sheets_as_csv(path).items() if "@" in text}
        if len(sheets) > 1:
            raise InputError(
                f"{path}: the sheets {' and '.join(sheets)} each hold addresses. "
                "Copy the people whom you mean, and paste them."
            )
        text = "".join(sheets.values())
    else:
        text = open_text(path).read()
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} has more than {MAX_CHARACTERS:,} characters.")
    lines = text.splitlines()
    if len(lines) > MAX_LINES and sum(map(_has_words, lines)) > MAX_LINES:
        raise InputError(f"{path} has more than {MAX_LINES} lines.")
    if any(map(_is_header, takewhile(lambda line: "@" not in line, lines))):
        return _from_table(read_table(path, ["email"], aliases=_ALIASES))
    return _from_text(re.sub(r"\r\n?", "\n", text))


def _has_words(text: str) -> bool:
    return any(letter.isalnum() for letter in text)


def _is_header(line: str) -> bool:
    cells = (re.sub(r"[\s-]+", "_", cell.strip(' "').lower()) for cell in re.split("[,;\t|]", line))
    return any(_ALIASES.get(cell, cell) == "email" for cell in cells)


def _from_table(table: Table) -> PeopleList:
    found = PeopleList()
    for row in table:
        name = _full_name(*map(row.text, ("first_name", "last_name", "name")))
        entries = _entries(visible(row.text("email")))
        addresses = [entry for entry in entries if entry.email]
        if len(addresses) == 1:
            found.add(row.line, name.strip() or addresses[0].name, addresses[0].email)
        elif addresses:
            found.refuse(row.line, "The cell has several addresses. Keep one.")
        elif row.text("email"):
            found.add(row.line, name, row.text("email"))
        else:
            found.lacks_address(row.line, " ".join(row.cells.values()))
    return found


def _full_name(first: str, last: str, name: str) -> str:
    """Beside one part alone, "Name" is the other part, unless it already holds both."""
    if not (first and last) and f" {first or last} " in f" {name.replace(',', ' ')} ":
        return name
    return f"{first or name} {last or name}" if first or last else name


def _from_text(text: str) -> PeopleList:
    found, text = PeopleList(), visible(text)
    number, counted = 1, 0
    for line in _LINE.finditer(text):
        number, counted = number + text.count("\n", counted, line.start()), line.start()
        for name, address in _entries(_LEAD_IN.sub("", line[0])):
            if address:
                found.add(number, name, address)
            else:
                found.lacks_address(number, name)
    return found


def _entries(line: str) -> list[Person]:
    """The people on one line, unchecked. Words that belong to no address come with none."""
    cells = [
        (separator, person)
        for separator, cell in _CELL.findall(_OUTLOOK_LINK.sub(r"\1", line))
        for person in _people_in(cell.strip())
    ]
    if not any(person.email for _, person in cells):
        return [Person(line.strip(), "")] if _has_words(line) else []
    # Names stand either before their addresses or after them, all along a line.
    if not cells[0][1].name and not cells[-1][1].email:
        return list(_with_names(cells[::-1], step=-1))[::-1]
    return list(_with_names(cells, step=1))


def _with_names(cells: list[tuple[str, Person]], step: int) -> Iterator[Person]:
    """Gives each address the loose words that come before it in `cells`."""
    loose: list[tuple[str, str]] = []
    for separator, (name, address) in cells:
        if not address and not _BROKEN.search(name):
            loose.append((separator, name))
            continue
        # A mail program leaves "Doe, Jane <jane@example.org>" unquoted.
        joins = all(mark == "," for mark, _ in [*loose, (separator, name)][1:]) and step == 1
        if address and (joins or not name):
            name = _joined([*loose, (separator, name)][::step])
        else:
            yield from (Person(words, "") for _, words in loose)
        loose = []
        yield Person(name, address)
    # In one row of a spreadsheet, what follows the address is further columns.
    people = [person for _, person in cells if person.email]
    if len(people) > 1 or people[0].name:
        yield from (Person(words, "") for separator, words in loose if "\t" not in separator)


def _joined(cells: list[tuple[str, str]]) -> str:
    parts = [(separator, words) for separator, words in cells if words.strip(digits)]
    glued = "".join(f"{', ' if separator == ',' else ' '}{words}" for separator, words in parts)
    return glued.lstrip(", ")


def _people_in(cell: str) -> list[Person]:
    """A cell is a name, an address or both; or several addresses with only spaces between."""
    people, start = [], 0
    for bracket in _BRACKETED.finditer(cell):
        if "@" in (address := bracket[1] or bracket[2] or ""):
            *earlier, name = _split_at_addresses(cell[start : bracket.start()], _bare(address))
            people += [*earlier, Person(name.name, _bare(address))]
            start = bracket.end()
    *earlier, rest = _split_at_addresses(cell[start:])
    people += earlier
    if rest.name and not people:
        return [rest]
    if rest.name and not people[-1].name:  # jane@example.org (Jane Doe)
        people[-1] = Person(rest.name.strip("()-–: "), people[-1].email)
    return people


def _split_at_addresses(text: str, own: str = "") -> list[Person]:
    """Each bare address with the words before it, and last the words that are left."""
    people, start = [], 0
    if own and re.fullmatch(_QUOTED, text.strip()) and own.lower() not in text.lower():
        return [Person(_name(text), "")]
    for word in _WORD.finditer(text):
        if "@" in word[0]:
            if _bare(word[0]).lower() != own.lower():
                people.append(Person(_name(text[start : word.start()]), _bare(word[0]) or word[0]))
            start = word.end()
    return [*people, Person(_name(text[start:]), "")]


def _bare(address: str) -> str:
    return re.sub(r"^mailto:", "", address.strip(" '‘’“”"), flags=re.IGNORECASE).removesuffix(".")


def _name(text: str) -> str:
    text = text.strip().rstrip("<([:-– ").strip()
    if re.fullmatch(_QUOTED, text):
        text = re.sub(r'\\(["\\])|"(")', r"\1\2", text[1:-1])
    if len(text) > 1 and text[0] in "'‘“" and text[-1] in "'’”":
        text = text[1:-1]
    return unescape(text) if _has_words(text) else ""
