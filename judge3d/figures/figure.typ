// The page of a figure. Users' texts come as strings in the JSON, and so are never read as markup.
#let data = json(bytes(sys.inputs.data))
#let size = data.layout
#let frame = size.frame * 1pt
#let rule = 0.4pt + luma(40)
#let quiet = luma(85)

#set page(width: size.width * 1pt, height: auto, margin: (x: 0pt, y: 2pt), fill: if data.transparent { none } else { white })
#set text(font: data.fonts, size: size.font_size * 1pt, hyphenate: false)
#set par(leading: 0.45em, linebreaks: "optimized")

// A word that is wider than its column, such as a checkpoint's name, is broken rather than printed over its neighbour.
#let fitted(label, width) = context {
  let words = label.text.split(" ").map(word => {
    if measure(word).width <= width * 1pt { return word }
    let pieces = word.replace(regex("[_./]"), mark => mark.text + "\u{200b}").split("\u{200b}")
    pieces.map(piece => if measure(piece).width <= width * 1pt { piece } else { piece.clusters().join("\u{200b}") }).join("\u{200b}")
  })
  set text(dir: if label.rtl { rtl } else { ltr })
  words.join(" ")
}

#let prompt(row) = {
  let picture = if row.picture != none { image(row.picture.file, width: row.picture.width * 1pt) }
  let words = if row.prompt.text != "" { fitted(row.prompt, size.prompt) }
  stack(spacing: 0.5em, ..(picture, words).filter(part => part != none))
}

#let views(cell, height) = if cell.frames == () {
  rect(width: calc.min(size.method * 1pt, calc.max(0.8 * frame, 4.8 * size.font_size * 1pt)), height: calc.max(0.8 * height, 2 * size.font_size * 1pt), radius: 2pt, inset: 0pt,
    stroke: (paint: luma(170), thickness: 0.4pt, dash: "dashed"), text(fill: quiet, emph(cell.status)))
} else {
  grid(columns: (1fr,) * cell.frames.len(),
    ..cell.frames.map(file => if file == none { text(fill: quiet, sym.dash.en) } else { image(file, width: frame) }))
}

#let rank(word) = if size.rank > 0 { (rotate(-90deg, reflow: true, box(emph(word))),) } else { () }
#let heading(label, width) = grid.cell(align: center + bottom, inset: (bottom: 0.45em, top: 0.15em), stroke: (bottom: rule), fitted(label, width))

#let lines(row) = {
  let above = (top: 0.55em)
  let has_notes = row.cells.any(cell => cell.note.text != "")
  rank(row.rank).map(word => grid.cell(inset: above, word))
  (grid.cell(inset: above, prompt(row)),)
  row.cells.map(cell => grid.cell(inset: above, views(cell, row.height * 1pt)))
  if has_notes {
    rank("") + ([],)
    row.cells.map(cell => grid.cell(align: center + top, inset: (top: 0.3em, bottom: 0.25em), text(size: 0.9em, fill: quiet, fitted(cell.note, size.method))))
  }
}

#grid(
  columns: rank("").map(_ => size.rank * 1pt) + (size.prompt * 1pt,) + (size.method * 1pt,) * data.methods.len(),
  column-gutter: size.gap * 1pt,
  align: center + horizon,
  ..rank(""),
  heading(data.corner, size.prompt),
  ..data.methods.map(method => heading(method, size.method)),
  ..data.rows.map(lines).flatten(),
)
