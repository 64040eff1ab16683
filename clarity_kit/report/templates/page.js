function showTab() {
  const tabs = [...document.querySelectorAll(".tab")];
  const target = document.getElementById(location.hash.slice(1));
  const current = target?.closest(".tab") ?? tabs[0];
  for (const tab of tabs) tab.hidden = tab !== current;
  for (const link of document.querySelectorAll(".tabs a")) {
    if (link.hash === `#${current.id}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
}

// Empty cells go last in either direction.
function compareCells(first, second, sign) {
  if (!first.textContent || !second.textContent) return !first.textContent - !second.textContent;
  const difference = first.dataset.value - second.dataset.value;
  if (!Number.isNaN(difference)) return sign * difference;
  return sign * first.textContent.localeCompare(second.textContent, "en", { numeric: true });
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  body.append(...[...body.rows].sort((a, b) => compareCells(cell(a), cell(b), sign)));
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
addEventListener("hashchange", showTab);
showTab();
