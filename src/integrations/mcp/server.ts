/** The MCP server of one Bot, on any transport and in any revision of the protocol. */
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type RequestId,
  Server,
  type Tool as ToolListing,
} from '@modelcontextprotocol/server';
import * as z from 'zod';
import { SECOND_MS } from '../../base/units.js';
import { jsonSchemaOf } from '../../protocol/json-schema.js';
import { parseRequest } from '../../protocol/validation.js';
import type { ModelSession } from '../model-session.js';
import { fileTools } from './file-tools.js';
import type { LongCalls } from './long-calls.js';
import { portable } from './portable-schema.js';
import { refusalOf } from './refusal.js';
import { screenTools } from './screen-tools.js';
import { snapshotTools } from './snapshot-tools.js';
import { systemTools } from './system-tools.js';
import { ADDS, type Listed, resultOf, type Tool, withoutNulls } from './tool.js';

/** How often a running call reports progress. */
const PROGRESS_MS = 5 * SECOND_MS;

const INSTRUCTIONS = `You have a Debian computer with a desktop, a browser and a shell. Prefer \`browser\` for web pages and \`desktop\` for applications to screenshots.
Unless its operator has changed the image, it has Chromium, Mousepad, xterm, git, curl, Python, Node, a C compiler, ImageMagick and poppler. \`sudo apt-get install\`, \`pip install\` and \`npm install -g\` work, and last. \`sudo\` only pretends: all runs as \`box\`, and no service starts by itself. For office files install libreoffice-calc or libreoffice-writer, with libreoffice-gtk3.
To open a program or a file on your desktop, \`exec\` it with \`&\`, as in \`xdg-open notes.txt &\`.
Files last in your own directory, where commands start, in ~/shared, which the user's other bots see too, and in /workspace. The browser saves to downloads/ in your directory. /tmp is lost when the computer stops.
The operator may limit which hosts you reach; a refusal says so. A variable that holds \`computerd_secret_…\` stands for a key that you cannot read: send it in a header or as a password over HTTPS, and the real key is put in.
A human may take over the desktop at any time, the computer may restart, or a dialog may come up. Your next action is then refused. Look again, and pass the new \`screenId\`.`;

const tools = new Map<string, Tool>(Object.entries({ ...screenTools, ...snapshotTools, ...fileTools, ...systemTools }));

const waiting = {
  description: 'Get the answer of a call that is still going, or `cancel` that call.',
  annotations: ADDS,
  input: z.strictObject({ callId: z.string().max(64), cancel: z.boolean().default(false) }),
};

const listings = [...tools, ['wait', waiting] as [string, Listed]].map(
  ([name, { description, annotations, input, wording = {} }]) => ({
    ...{ name, description, annotations },
    inputSchema: portable([jsonSchemaOf(input, 'input')], wording),
  }),
) as ToolListing[];

/** What a model's calls share, whichever requests they come in. */
export interface Conversation {
  modelSession: ModelSession;
  longCalls: LongCalls;
}

async function answer(
  name: string,
  input: unknown,
  { modelSession, longCalls }: Conversation,
  signal: AbortSignal,
): Promise<CallToolResult> {
  const tool = tools.get(name);
  if (!tool) {
    const { callId, cancel } = parseRequest(waiting.input, withoutNulls(input));
    return longCalls.wait(callId, cancel, signal);
  }
  const work = (own: AbortSignal) =>
    tool.run(input, modelSession, own).then(resultOf, (error: unknown) => refusalOf(error, modelSession, own));
  return longCalls.run(work, signal);
}

/** `onCancelled` is told of a request that will get no answer. */
export function createServer(
  conversation: Conversation,
  version: string,
  onCancelled?: (id: RequestId) => void,
): Server {
  const server = new Server(
    { name: 'computerd', version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  server.setRequestHandler('tools/list', () => ({ tools: listings }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { signal, id, notify, _meta } }) => {
    const names = listings.map(({ name }) => name);
    if (!names.includes(params.name))
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `The tools are ${names.join(', ')}.`);
    const progressToken = _meta?.progressToken;
    let progress = 0;
    const beat = setInterval(() => {
      if (progressToken === undefined) return;
      notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress } }).catch(() => {});
    }, PROGRESS_MS);
    const result = await answer(params.name, params.arguments ?? {}, conversation, signal).catch((error: unknown) =>
      refusalOf(error, conversation.modelSession, signal),
    );
    clearInterval(beat);
    if (signal.aborted) onCancelled?.(id);
    return result;
  });
  return server;
}
