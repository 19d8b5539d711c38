/** A tab that shows a PDF, as a snapshot and as text. */
import { askDesktop, type DesktopCall } from '../computers/link/calls.js';
import type { SnapshotNode } from '../snapshots/nodes.js';
import { excerpt, present, type ViewRequest } from '../snapshots/views.js';
import type { Outcome } from './messages.js';

/** The viewer does not say how far it has scrolled, so a brief view has this much of the start. */
const BRIEF_CHARACTERS_MAX = 5000;

const LINES_PER_NODE = 4;

async function pagesOf(call: DesktopCall): Promise<string[]> {
  const { text } = await askDesktop(call, 'browser.pdfText', { fenceToken: call.fenceToken });
  return text
    .replace(/\f$/, '')
    .split('\f')
    .map((page) => page.replace(/ {3,}/g, '  ').trim());
}

export async function textOfPdf(call: DesktopCall, offset: number, maxCharacters: number): Promise<Outcome> {
  return excerpt((await pagesOf(call)).join('\n\n'), offset, maxCharacters);
}

export async function snapshotOfPdf(call: DesktopCall, request: ViewRequest): Promise<Outcome> {
  const pages = await pagesOf(call);
  const nodes = pages.flatMap((page, index): SnapshotNode[] => [
    { id: '', depth: 0, role: 'region', name: `Page ${index + 1}` },
    ...(page.match(new RegExp(`(.+\\n?){1,${LINES_PER_NODE}}`, 'g')) ?? []).map((lines) => ({
      ...{ id: '', depth: 1, role: 'text' },
      text: lines.trim(),
    })),
  ]);
  const notes = [`A PDF. Pages: ${pages.length}. The action \`pdf\` saves it.`];
  if (pages.every((page) => !page)) notes.push('It has no text, as is so for a scan. Take a screenshot.');
  const maxCharacters = Math.min(request.maxCharacters, request.view === 'page' ? Infinity : BRIEF_CHARACTERS_MAX);
  return present(nodes, { ...request, view: 'page', interactive: false, maxCharacters }, { refOf: () => '', notes });
}
