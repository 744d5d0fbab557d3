// Whether a text holds a known error message. This is the rule of triage: see known_bugs/messages.py.

// The edit distance from `wanted` to the stretch of `words` that is nearest to it.
function fewestSlips(wanted, words) {
  let slips = Array(words.length + 1).fill(0);
  wanted.forEach((one, count) => {
    const before = slips;
    slips = [count + 1];
    words.forEach((other, place) => slips.push(Math.min(before[place] + (one !== other), before[place + 1] + 1, slips[place] + 1)));
  });
  return slips.reduce((least, each) => Math.min(least, each));
}

// A log's level, time and place, or an exception's name.
const LEADING_LABELS = /^(?:(?:\S*[\d:\]]|INFO|WARNING|ERROR|FATAL|[EF>-])\s+)+/;

class Messages {
  constructor({ subjects, incidental, word }) {
    [this.incidental, this.word] = [new RegExp(incidental, "g"), new RegExp(word, "g")];
    this.all = subjects.flatMap(({ known }, subject) => known.map((each) => ({ ...each, subject })));
  }

  wordsOf(text) {
    const pieces = text.replace(this.incidental, " ").split(/\s+/).filter((piece) => !piece.includes("/"));
    return (pieces.join(" ").match(this.word) ?? []).map((each) => each.toLowerCase());
  }

  heldBy(text) {
    const words = this.wordsOf(text);
    const present = new Set(words);
    const lacks = (wanted) => wanted.filter((each) => !present.has(each)).length;
    return this.all.filter((known) => !lacks(known.names) && lacks(known.words) <= known.slips && fewestSlips(known.words, words) <= known.slips);
  }

  // The messages that a line is a distinctive part of: it has a name from code or three words, and only one bug says it.
  partlyIn(line) {
    const words = this.wordsOf(line.trim().replace(LEADING_LABELS, ""));
    const found = this.all.filter((known) => (words.length > 2 || words.some((each) => known.names.includes(each))) && ` ${known.words.join(" ")} `.includes(` ${words.join(" ")} `));
    return new Set(found.map(({ subject }) => subject)).size === 1 ? found : [];
  }
}
