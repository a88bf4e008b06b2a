// TeX as MathML, which the browser sets with its own fonts.
import katex from "./lib/katex.js";

// Chromium ignores `mathvariant`, and would show ℝ as R. Each style has its own letters in
// Unicode: an alphabet that starts here, but for some that were given a place earlier.
const ALPHABETS = {
  bold: [0x1d400, ""],
  "bold-italic": [0x1d468, ""],
  script: [0x1d49c, "ℬℰℱℋℐℒℳℛℯℊℴ"],
  fraktur: [0x1d504, "ℭℌℑℜℨ"],
  "double-struck": [0x1d538, "ℂℍℕℙℚℝℤ"],
};

function styled(letter, [start, earlier]) {
  const position = letter.charCodeAt(0) - (letter < "a" ? 65 : 71);
  return (
    [...earlier].find((own) => own.normalize("NFKC") === letter) ??
    String.fromCodePoint(start + position)
  );
}

/** Replaces the TeX that the element holds. */
export function typeset(element, displayMode) {
  katex.render(element.textContent, element, {
    displayMode,
    output: "mathml",
    throwOnError: false,
    strict: false,
  });
  for (const name of element.querySelectorAll("mi[mathvariant]")) {
    const alphabet = ALPHABETS[name.getAttribute("mathvariant")];
    if (alphabet)
      name.textContent = name.textContent.replace(/[A-Za-z]/g, (letter) =>
        styled(letter, alphabet),
      );
  }
}
