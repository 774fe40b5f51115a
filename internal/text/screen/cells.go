package screen

import uv "github.com/charmbracelet/ultraviolet"

// shift moves the cells from the cursor to the end of its row to the right, or to the left if by is negative. A wide
// character that would be cut in two is dropped.
func (s *Screen) shift(by int) {
	at, columns := s.emulator.CursorPosition(), s.emulator.Width()
	moved := map[int]uv.Cell{}
	for x := at.X; x < columns; x++ {
		if cell := s.emulator.CellAt(x, at.Y); cell != nil && cell.Width > 0 && x+by >= at.X && x+by+cell.Width <= columns {
			moved[x+by] = *cell
		}
	}
	s.erase(at.X, at.Y)
	for x, cell := range moved {
		s.emulator.SetCell(x, at.Y, &cell)
	}
	s.last = ""
}

// erase blanks a row from a column on.
func (s *Screen) erase(from, y int) {
	for x := from; x < s.emulator.Width(); x++ {
		s.emulator.SetCell(x, y, nil)
	}
}

func (s *Screen) eraseAbove() {
	for y := range s.emulator.CursorPosition().Y {
		s.erase(0, y)
	}
}
