/** The MCP server of one Bot, on any transport. */
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type RequestId,
  type Tool as ToolListing,
} from '@modelcontextprotocol/sdk/types.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { SECOND_MS } from '../../base/units.js';
import { codeOf } from '../../protocol/errors.js';
import { jsonSchemaOf } from '../../protocol/json-schema.js';
import type { ModelSession } from '../model-session.js';
import { isUnread, refusalText } from '../refusals.js';
import { base64Of } from '../text.js';
import { desktopTools } from './desktop-tools.js';
import { systemTools } from './system-tools.js';
import type { Tool } from './tool.js';

/** How often a running call reports progress. Clients commonly give up on a call after a minute of silence. */
const PROGRESS_MS = 5 * SECOND_MS;

const INSTRUCTIONS =
  'You have a Linux computer with a desktop, a browser and a shell. A human may take over the desktop at any time, the computer may be restarted, or a dialog may come up by itself. Your next action is then refused, until you have taken a new screenshot and pass its `screenId`.';

const tools = new Map<string, Tool>(Object.entries({ ...desktopTools, ...systemTools }));

const listings = [...tools].map(([name, { title, description, annotations, input, output }]) => ({
  name,
  title,
  description,
  annotations,
  inputSchema: jsonSchemaOf(input, 'input'),
  outputSchema: jsonSchemaOf(output, 'output'),
})) as ToolListing[];

/** Shared, since each `Server` would otherwise build a validator of its own that it never uses. */
const jsonSchemaValidator = new AjvJsonSchemaValidator();

function mcpHintFor(error: unknown): string {
  if (isUnread(error)) return ' Then pass the `screenId` from its answer, which this call lacked.';
  if (codeOf(error) === 'revision-invalidated') return " Then pass the screenshot's `screenId`.";
  return codeOf(error) === 'human-control-active' ? ' `screenshot` with `waitMs` does the waiting.' : '';
}

async function answer(
  tool: Tool,
  input: unknown,
  modelSession: ModelSession,
  signal: AbortSignal,
): Promise<CallToolResult> {
  try {
    const { image, ...result } = await tool.run(input, modelSession, signal);
    const structuredContent = tool.output.parse(result);
    const images = image ? [{ type: 'image' as const, mimeType: image.mediaType, data: base64Of(image.bytes) }] : [];
    return { content: [...images, { type: 'text', text: JSON.stringify(structuredContent) }], structuredContent };
  } catch (error) {
    return { content: [{ type: 'text', text: refusalText(error) + mcpHintFor(error) }], isError: true };
  }
}

/** `onCancelled` is told of a request that will get no answer. */
export function createServer(
  modelSession: ModelSession,
  version: string,
  onCancelled?: (id: RequestId) => void,
): Server {
  const options = { capabilities: { tools: {} }, instructions: INSTRUCTIONS, jsonSchemaValidator };
  const server = new Server({ name: 'computerd', version }, options);
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listings }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, requestId, sendNotification }) => {
    const tool = tools.get(params.name);
    if (!tool) throw new McpError(ErrorCode.InvalidParams, `The tools are ${[...tools.keys()].join(', ')}.`);
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const beat = setInterval(() => {
      if (progressToken === undefined) return;
      sendNotification({ method: 'notifications/progress', params: { progressToken, progress: ++progress } }).catch(
        () => {},
      );
    }, PROGRESS_MS);
    const result = await answer(tool, params.arguments ?? {}, modelSession, signal);
    clearInterval(beat);
    if (signal.aborted) onCancelled?.(requestId);
    return result;
  });
  return server;
}
