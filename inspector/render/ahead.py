"""The boards of the other steps in view, drawn before they are clicked so that the browser can show one at once."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from uuid import uuid4

from inspector.core.records import Checkpoint
from inspector.render.html import Paging
from inspector.render.panels import Board, board_html, timeline_page

_PIECE = re.compile(r'(?=<(?:section|footer|option|div class="(?:card|pair)|button class="row))')


@dataclass(slots=True)
class Ahead:
    """Neighbouring steps share most of their cards and rows, so a board is kept as the numbers of its pieces."""

    basis: object = None
    edition: str = field(default_factory=lambda: uuid4().hex)  # tells the browser which page these boards go with
    pieces: dict[str, int] = field(default_factory=dict)
    boards: dict[str, list[int]] = field(default_factory=dict)  # by checkpoint id

    def add(self, board: Board) -> None:
        pieces = _PIECE.split(board_html(board))
        self.boards[board.selected.id] = [self.pieces.setdefault(piece, len(self.pieces)) for piece in pieces]


def basis(board: Board) -> object:
    """All that the boards of `others` depend on."""
    switches = (board.counter.name, board.editable, board.summary_switch)
    return board.history, _rows(board)[0].id, switches


def others(board: Board) -> Iterator[Board]:
    """What a click on each row in view would show, nearest first."""
    position = board.history.position
    for row in sorted(_rows(board), key=lambda row: abs(position[row.id] - position[board.selected.id])):
        yield replace(board, selected=row, paging=Paging(), call_number=-1, earlier_id="", preview=None)


def _rows(board: Board) -> Sequence[Checkpoint]:
    return timeline_page(board.history, board.selected, board.paging).items
