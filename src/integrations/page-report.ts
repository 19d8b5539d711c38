/** A browser's answer in as few words as tell a model all that matters. Words from a page are quoted. */
import type { Download } from '../protocol/methods/browser.js';
import type { Result } from '../protocol/methods.js';

type Performed = Result<'browser.perform'>;

const URL_CHARACTERS_MAX = 300;
const TITLE_CHARACTERS_MAX = 100;
const MESSAGE_CHARACTERS_MAX = 1000;

const cut = (words: string, max: number) => (words.length > max ? `${words.slice(0, max).toWellFormed()}…` : words);
const quoted = (words: string, max = MESSAGE_CHARACTERS_MAX) => JSON.stringify(cut(words, max));
const page = ({ title, url }: Pick<Performed, 'title' | 'url'>) =>
  `${quoted(title, TITLE_CHARACTERS_MAX)} ${cut(url, URL_CHARACTERS_MAX)}`;

const ANSWERS = {
  fileChooser: 'Answer with `upload` and `paths`, or with `dialog`, whose `text` is a path to save to.',
  print: '`dialog` with accept saves a PDF.',
  signIn: 'Answer with `dialog`, `username` and `password`.',
  other: '`dialog` dismisses it, or presses a `button`.',
};

/** What stands between the model and the page. */
export function obstaclesOf({ dialog, blockedBy, busy }: Performed): string[] {
  const lines = busy ? ['The page is busy, and gave no snapshot.'] : [];
  if (dialog) lines.push(`A dialog is open (${dialog.type}): ${quoted(dialog.message)}. Answer with \`dialog\`.`);
  if (!blockedBy) return lines;
  const { type, title, message, buttons } = blockedBy;
  const words = [
    quoted(title),
    message ? quoted(message) : [],
    buttons.length > 0 ? `Buttons: ${JSON.stringify(buttons)}.` : [],
  ];
  return [...lines, `Blocked by the browser's own prompt ${words.flat().join(' ')} ${ANSWERS[type]}`];
}

export function cutNote({ truncated, nextOffset }: Pick<Performed, 'truncated' | 'nextOffset'>): string[] {
  return truncated && nextOffset !== undefined
    ? [`# This answer is cut. For more, take the snapshot or the text with offset ${nextOffset}.`]
    : [];
}

function downloadLine({ name, state, path, detail }: Download): string {
  return `Download ${state}: ${JSON.stringify(path ?? name)}${detail ? ` ${detail}` : ''}`;
}

/** Tells one model of a browser, and leaves out what it has already been told. */
export class PageReporter {
  #told = new Set<string>();

  report(result: Performed): string {
    const { httpStatus = 0, tabs, accessibilitySnapshot, text, truncated, nextOffset } = result;
    const { scale = 1 } = result.image ?? {};
    const tabList = tabs.map((tab) => `\n- ${tab.tabId} ${tab.current ? '(this one)' : page(tab)}`).join('');
    const facts = [...(tabs.length > 1 ? [`Tabs:${tabList}`] : []), ...result.downloads.map(downloadLine)];
    const news = facts.filter((fact) => !this.#told.has(fact));
    this.#told = new Set(facts);
    const isTextCut = text !== undefined && truncated && nextOffset === undefined;
    return [
      `Page: ${page(result)}${httpStatus >= 400 ? ` (HTTP ${httpStatus})` : ''}`,
      ...obstaclesOf(result),
      ...news,
      ...(scale < 1 ? [`The picture is scaled by ${scale.toFixed(3)}. For \`x\` and \`y\`, divide by that.`] : []),
      ...(accessibilitySnapshot ? [accessibilitySnapshot] : []),
      ...cutNote(result),
      // A page's text is not quoted, so nothing of ours comes after it.
      ...(text === undefined ? [] : [text ? `Text${isTextCut ? ', cut' : ''}:\n${text}` : 'Text: none.']),
    ].join('\n');
  }

  /** After this, the next report has all the tabs and downloads. */
  forget(): void {
    this.#told.clear();
  }
}
