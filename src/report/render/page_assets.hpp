// The style sheet and the script of the HTML page. The page reads whole without the script.
#pragma once

#include <string_view>

namespace fp8bench::doc {

inline constexpr std::string_view kPageStyle = R"css(
body { margin: 0; color: #1f2328; background: #fff; font: 15px/1.45 system-ui, sans-serif; }
main { max-width: 1360px; margin: 0 auto; padding: 8px 16px 48px; }
h1 { font-size: 24px; line-height: 1.25; margin: 20px 0 8px; }
h2 { font-size: 18px; margin: 32px 0 8px; }
h1, p, li { overflow-wrap: anywhere; }
p, ul, pre, details { margin: 8px 0; }
pre { padding: 8px 12px; background: #f6f8fa; border-radius: 6px; font-size: 13px; white-space: pre-wrap;
  overflow-wrap: anywhere; }
summary { cursor: pointer; color: #0969da; }
p.muted, li.muted { font-size: 13px; }
ul { padding-left: 20px; }
.good { color: #116329; }
.warning { color: #8a5a00; }
.bad { color: #b3151f; font-weight: 600; }
.muted { color: #59636e; }
.strong { font-size: 17px; font-weight: 600; }
h1 + p:is(.good, .warning, .bad) { font-size: 17px; font-weight: 600; padding: 8px 12px; background: #f6f8fa;
  border-left: 4px solid; }
figure { margin: 0; }
.panels { display: flex; flex-wrap: wrap; gap: 16px 24px; }
.panels > div { max-width: 100%; overflow-x: auto; }
.panels svg { display: block; width: var(--width); max-width: 100%; min-width: calc(0.8 * var(--width)); height: auto; }
.scroll { width: fit-content; max-width: 100%; overflow: auto; margin: 8px 0; border: 1px solid #d1d9e0;
  border-radius: 6px; }
.scroll.long { max-height: 85vh; }
table { border-spacing: 0; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 8px; text-align: left; white-space: nowrap; vertical-align: top; }
td { border-top: 1px solid #e6eaef; }
th { position: sticky; top: 0; background: #f6f8fa; }
th button { all: unset; cursor: pointer; }
th button:focus-visible { outline: 2px solid #0969da; }
th[aria-sort=ascending] button::after { content: " ▲"; }
th[aria-sort=descending] button::after { content: " ▼"; }
tbody tr:hover { background: #f6f8fa; }
.number { text-align: right; }
.prose, .id { white-space: normal; overflow-wrap: anywhere; min-width: 130px; }
.prose { min-width: 180px; }
input { font: inherit; font-size: 16px; padding: 4px 8px; width: 200px; border: 1px solid #818b98; border-radius: 6px; }
output { color: #59636e; margin-left: 8px; white-space: nowrap; }
@media (min-width: 900px) {
  .single { display: inline-block; vertical-align: top; width: 47%; margin-right: 2%; }
  .single figcaption p { min-height: 2.9em; }
  .single svg { width: calc(1.4 * var(--width)); }
}
@media (max-width: 700px) {
  h1 { font-size: 20px; }
  th, td { padding: 4px 6px; }
  }
@media print { .scroll.long { max-height: none; } }
)css";

inline constexpr std::string_view kPageScript = R"js(
const collator = new Intl.Collator("en", {numeric: true});

function sortBy(header, body) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const keyed = [...body.rows].map(row => {
    const cell = row.cells[header.cellIndex];
    return {row, text: cell.textContent, value: parseFloat(cell.dataset.value)};
  });
  // Empty cells stay last in either direction.
  keyed.sort((a, b) => !a.text - !b.text || sign * (a.value - b.value || collator.compare(a.text, b.text)));
  body.textContent = "";
  for (const {row} of keyed) body.append(row);
}

function filterBy(query, body, output) {
  const words = query.toLowerCase().split(/\s+/);
  let shown = 0;
  for (const row of body.rows) {
    const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every(word => text.includes(word));
    shown += !row.hidden;
  }
  output.textContent = `${shown} of ${body.rows.length} rows`;
}

// Where the table would be too wide, ids and variants wrap between their parts.
for (const cell of document.querySelectorAll("td.id")) {
  const parts = cell.textContent.match(/[^/+:_]*[/+:_]?/g);
  cell.replaceChildren(...parts.flatMap(part => [part, document.createElement("wbr")]));
}

for (const section of document.querySelectorAll("section.table")) {
  const body = section.querySelector("tbody");
  for (const header of section.querySelectorAll("th")) header.onclick = () => sortBy(header, body);
  const input = section.querySelector("input");
  if (input) input.oninput = () => filterBy(input.value, body, section.querySelector("output"));
}
)js";

}  // namespace fp8bench::doc
