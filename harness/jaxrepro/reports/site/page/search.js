// Rank the subjects for a few words, or for a whole pasted traceback.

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
const FEW_WORDS = 6; // up to this many, a result must have them all
const SAME_MESSAGE = 0.6; // of a message's weight
const WHOLE_MESSAGE_COUNTS = 150;
const MAX_QUERY = 20000; // characters; of a longer text, the end is taken
const MAX_RESULTS = 30;

// Paths, addresses and line numbers differ from one machine to the next.
function wordsIn(text) {
  const bare = text.toLowerCase()
    .replace(/https?:\/\/\S*\/(?:issues|pull|commit|discussions)\/(\w+)\S*/g, " $1 ")
    .replace(/[^\s"'(]*[/\\](?=[\w.-]+\.\w)|0x[\da-f]+|\bline \d+|(?<=\.[a-z]+):\d+/g, " ");
  return bare.match(/[\p{L}\p{N}_]+/gu) ?? [];
}

const withParts = (words) => words.flatMap((word) => (word.includes("_") ? [word, ...word.split("_").filter(Boolean)] : word));
const pairsIn = (words) => words.slice(1).map((word, place) => `${words[place]} ${word}`);
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

class SearchIndex {
  constructor(clues) {
    this.holders = new Map(); // for each word, and each pair in a message: the best clue of each subject
    this.messages = clues.map(() => []);
    clues.forEach((byKind, subject) => {
      for (const [kind, [weight]] of Object.entries(CLUES)) {
        for (const text of byKind[kind]) this.add(subject, { kind, weight, text });
      }
    });
  }

  add(subject, clue) {
    const words = wordsIn(clue.text);
    const terms = [...withParts(words), ...(["message", "ending", "title", "output"].includes(clue.kind) ? pairsIn(words) : [])];
    if (clue.kind === "message") this.messages[subject].push({ clue, terms: [...new Set([...words, ...pairsIn(words)])] });
    for (const term of terms) {
      if (!this.holders.has(term)) this.holders.set(term, new Map());
      if (!this.holders.get(term).has(subject)) this.holders.get(term).set(subject, clue);
    }
  }

  rarity(term) {
    return Math.log(1 + this.messages.length / this.holders.get(term).size);
  }

  // The terms that a typed word stands for: itself, or else those that it begins.
  completions(word) {
    const begun = word.length > 2 && !/^\d+$/.test(word) ? [...this.holders.keys()].filter((term) => term.startsWith(word) && !term.includes(" ")) : [];
    return [word, ...begun.filter((term) => term !== word)].filter((term) => this.holders.has(term));
  }

  sameMessage(subject, pasted) {
    const weight = (terms) => total(terms.map((term) => this.rarity(term)));
    const shares = this.messages[subject].map(({ clue, terms }) => ({ clue, share: weight(terms.filter((term) => pasted.has(term))) / (weight(terms) || 1) }));
    return shares.reduce((best, each) => (each.share > best.share ? each : best), { share: 0 });
  }

  // Best first. Each has its subject, the clues that matched, and how sure the match is.
  search(text) {
    const query = text.slice(-MAX_QUERY);
    const inOrder = wordsIn(query);
    const words = [...new Set(inOrder)];
    const isShort = words.length <= FEW_WORDS;
    const terms = new Set([...words, ...pairsIn(inOrder)]);
    const cited = new Set(wordsIn((query.match(/https?:\/\/\S+|#\d+/g) ?? []).join(" ")));
    const results = new Map();
    for (const word of terms) {
      const best = new Map();
      for (const term of isShort && !word.includes(" ") ? this.completions(word) : [word]) {
        for (const [subject, clue] of this.holders.get(term) ?? []) {
          if (clue.kind === "link" && !isShort && !cited.has(term)) continue; // any number in a log
          const score = clue.weight * this.rarity(term) * (term === word ? 1 : 0.5);
          if (score > (best.get(subject)?.score ?? 0)) best.set(subject, { clue, score });
        }
      }
      for (const [subject, { clue, score }] of best) {
        if (!results.has(subject)) results.set(subject, { subject: SUBJECTS[subject], score: 0, words: 0, clues: new Map() });
        const result = results.get(subject);
        result.score += score;
        result.words += !word.includes(" ");
        result.clues.set(clue, (result.clues.get(clue) ?? 0) + score);
      }
    }
    for (const [subject, result] of results) {
      const { clue, share } = this.sameMessage(subject, terms);
      const isCited = [...result.clues.keys()].some(({ kind }) => kind === "link");
      result.isSameMessage = share >= SAME_MESSAGE;
      result.isStrong = result.isSameMessage || isCited || (isShort && result.words === words.length);
      if (result.isSameMessage) {
        result.score += WHOLE_MESSAGE_COUNTS * share ** 4;
        result.clues.set(clue, Infinity);
      }
    }
    const ranked = [...results.values()].sort((a, b) => b.isStrong - a.isStrong || b.score - a.score);
    const strong = ranked.filter((result) => result.isStrong);
    return { words: new Set(words), isShort, results: strong.length ? strong.slice(0, MAX_RESULTS) : ranked.slice(0, 5) };
  }
}

let searchIndex;
const loadSearchIndex = () => (searchIndex ??= load("clues").then((clues) => new SearchIndex(clues)));
