// Taking the page over from pytest-html, whose table of tests is kept, folded, at the bottom.

const POLICY =
  "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:; base-uri 'none'; form-action 'none'";

/** Runs while the page is still being read, before pytest-html's own script. */
function claimPage() {
  const root = document.documentElement;
  root.lang = "en";
  root.classList.add("unswayed");
  document.head.querySelector("style").remove();
  document.head.append(
    document.getElementById("unswayed-style"),
    h("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    h("link", { rel: "icon", href: "data:," }),
  );
  // pytest-html pushes its table's state into the URL, and unescapes the rest as it does so.
  history.pushState = (_, __, url) =>
    history.replaceState(null, "", new URL(url).search + location.hash);
}

/** Runs once both scripts have, and before any of the run's text is shown. */
function lockPage() {
  document.head.append(h("meta", { "http-equiv": "Content-Security-Policy", content: POLICY }));
}

function foldedTests() {
  for (const id of ["unswayed-plain", "unswayed-data", "title"])
    document.getElementById(id).remove();
  return h("details.fold.pytest", h("summary", "pytest's own table of tests"), [
    ...document.body.childNodes,
  ]);
}
