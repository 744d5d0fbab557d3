// Find the subjects for a few words, or for a pasted error.

// For each kind of clue: what a word in it counts for, and how a result names it.
const CLUES = {
  link: [6, "Link"],
  name: [4, "Name"],
  title: [3, "Title"],
  message: [3, "Message"],
  output: [2, "Output"],
  ending: [2, "Ends in"],
  function: [2, "Uses"],
  frame: [1.5, "In its stack"],
  description: [1, "Description"],
};
const FEW_WORDS = 6; // up to this many may be spread over a subject's clues; more must be in one
const MAX_QUERY = 20000; // characters; of a longer text, the end is taken
const MAX_RESULTS = 30;
const MAX_STRANGERS = 5;
const FILLERS = new Set("a an and at bug for from in is it jax my of on or release the to version when with".split(" "));
const RELEASE = /(?<![\w.])v?(\d+\.\d+\.\d+(?:\.\d+)?)(?![\w]|\.\d)/g;
const AN_ERROR = /(?:Error|Exception|Warning|Interrupt):(?:\s|$)|^Traceback|^\s*File "/m;
const CITATION = /([\w.-]+)(?:\/(?:issues|pull|commit|discussions)\/|#)(\w+)/g;
// How well a result answers, from the best. The last two are no match.
const [MATCH, HAS_THE_WORDS, COMMON_ERROR, STRANGER] = [0, 1, 2, 3];

// One form for "freeze", "freezes" and "freezing".
const stemOf = (word) => (word.length > 3 ? word.replace(/(?<=...)ies$/, "y").replace(/(?<=..[^s])s$/, "").replace(/(?<=....)(ing|ed)$|(?<=...)e$/, "") : word);

// Paths, addresses and line numbers differ from one machine to the next.
function stemsIn(text) {
  const bare = text.toLowerCase()
    .replace(/https?:\/\/\S*\/(?:issues|pull|commit|discussions)\/(\w+)\S*/g, " $1 ")
    .replace(/(?<![^\s"'(])[^\s"'(]*[/\\](?=[\w.-]+\.\w)|0x[\da-f]+|\bline \d+|(?<=\.[a-z]+):\d+/g, " ");
  return (bare.match(/[\p{L}\p{N}_]+/gu) ?? []).filter((word) => !FILLERS.has(word)).map(stemOf);
}

const withParts = (stems) => stems.flatMap((stem) => (stem.includes("_") ? [stem, ...stemsIn(stem.replaceAll("_", " "))] : stem));
const citationsIn = (text) => text.split(/\s+/).filter((piece) => piece.length < 300).flatMap((piece) => [...piece.matchAll(CITATION)]).map(([, project, number]) => `${project}#${number}`);

class SearchIndex {
  constructor(clues) {
    this.messages = new Messages(clues);
    this.holders = new Map(); // for each stem, the clues that have it
    this.named = new Map(); // clues that a text may give whole: titles, names and links
    clues.subjects.forEach((byKind, subject) => {
      for (const [kind, [weight]] of Object.entries(CLUES)) {
        for (const text of byKind[kind]) this.add({ subject, kind, weight, text });
      }
    });
  }

  add(clue) {
    const stems = stemsIn(clue.text);
    const put = (map, key) => map.set(key, map.get(key) ?? []).get(key).push(clue);
    for (const stem of new Set(withParts(stems))) put(this.holders, stem);
    if (["title", "name"].includes(clue.kind)) put(this.named, stems.join(" "));
    if (clue.kind === "link") for (const citation of citationsIn(clue.text)) put(this.named, citation);
  }

  // For each subject, which of the stems it has, and in which clues. A typed stem also finds those that it begins.
  gather(stems, isTyped) {
    const results = new Map();
    for (const stem of stems) {
      const isABeginning = isTyped && stem.length > 2 && !/^\d+$/.test(stem);
      const best = new Map();
      for (const term of isABeginning ? [...this.holders.keys()].filter((each) => each.startsWith(stem)) : [stem]) {
        const clues = (this.holders.get(term) ?? []).filter(({ kind }) => isTyped || kind !== "link"); // any number in a log
        const rarity = Math.log(1 + SUBJECTS.length / new Set(clues.map(({ subject }) => subject)).size);
        for (const clue of clues) {
          const result = resultFor(results, clue.subject);
          const score = clue.weight * rarity * (term === stem ? 1 : 0.5);
          best.set(result, Math.max(best.get(result) ?? 0, score));
          result.clues.set(clue, (result.clues.get(clue) ?? 0) + score);
          result.stemsByClue.set(clue, (result.stemsByClue.get(clue) ?? new Set()).add(stem));
        }
      }
      for (const [result, score] of best) Object.assign(result, { score: result.score + score, stems: result.stems + 1 });
    }
    return results;
  }

  // The subjects that answer best, each with the clues that did.
  search(text) {
    const query = text.slice(-MAX_QUERY).trim();
    const held = this.messages.heldBy(query);
    const isAnError = held.length > 0 || AN_ERROR.test(query);
    const releases = isAnError ? [] : [...query.matchAll(RELEASE)].map(([, version]) => version).filter((version) => VERSIONS.includes(version));
    const stems = new Set(stemsIn(query.replace(RELEASE, (whole, version) => (releases.includes(version) ? " " : whole))));
    const isShort = !isAnError && stems.size <= FEW_WORDS;
    const results = this.gather(stems, isShort);
    if (releases.length && !stems.size) SUBJECTS.forEach((_, subject) => resultFor(results, subject));
    for (const result of isAnError ? [] : results.values()) {
      const hasAll = isShort ? result.stems === stems.size : [...result.stemsByClue.values()].some((each) => each.size === stems.size);
      if (hasAll && releases.every((version) => isBadOn(result.subject, version))) result.grade = HAS_THE_WORDS;
    }
    const raise = (clue, grade) => {
      const result = resultFor(results, clue.subject);
      result.clues.set(clue, Infinity);
      result.grade = Math.min(result.grade, grade);
    };
    for (const known of held.length ? held : this.messages.partlyIn(query)) {
      raise({ ...known, kind: "message", isSame: !known.isCommon }, known.isCommon ? COMMON_ERROR : MATCH);
    }
    for (const key of [stemsIn(query).join(" "), ...citationsIn(query)]) for (const clue of this.named.get(key) ?? []) raise(clue, MATCH);
    const ranked = [...results.values()].sort((a, b) => a.grade - b.grade || b.score - a.score);
    const grade = ranked[0]?.grade ?? STRANGER;
    const shown = ranked.filter((result) => result.grade <= Math.max(grade, HAS_THE_WORDS));
    return { stems, isShort, releases, grade, count: shown.length, results: shown.slice(0, grade === STRANGER ? MAX_STRANGERS : MAX_RESULTS) };
  }
}

function resultFor(results, subject) {
  if (!results.has(subject)) results.set(subject, { subject: SUBJECTS[subject], grade: STRANGER, score: 0, stems: 0, clues: new Map(), stemsByClue: new Map() });
  return results.get(subject);
}

let searchIndex;
async function loadSearchIndex() {
  const clues = await load("clues");
  return (searchIndex ??= new SearchIndex(clues));
}
