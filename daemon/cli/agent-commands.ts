/** The commands that connect an agent, or a client in another language, to the daemon. */
import type { Command } from 'commander';
import * as z from 'zod';
import { callerOf } from '../../src/integrations/caller.js';
import { ModelSession } from '../../src/integrations/model-session.js';
import { maxSizeText } from '../../src/integrations/viewport.js';
import { id } from '../../src/protocol/fields.js';
import { openApiDocument } from '../../src/protocol/openapi.js';
import { DEFAULT_ADDRESS } from '../../src/protocol/rpc.js';
import { parseRequest } from '../../src/protocol/validation.js';
import { VERSION } from '../setup/assets.js';
import { type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { stopRequested } from './signals.js';

const binding = z.object({ user: id, bot: id, fork: id.optional(), maxSize: maxSizeText.optional() });

export function addAgentCommands(program: Command): void {
  tenantCommand(program, 'mcp')
    .description("serve a Bot's Computer as MCP tools on stdin and stdout")
    .option('--max-size <size>', 'the largest screenshot, 1280x800 by default')
    .action((userId: string, flags: TenantFlags) => {
      const { user, bot, fork, maxSize } = parseRequest(binding, { ...flags, user: userId });
      return withClient(flags, async (client) => {
        // Loaded here, so that no other command waits for the SDK.
        const { serveStdio } = await import('../../src/integrations/mcp/stdio.js');
        const modelSession = new ModelSession(callerOf(client, { userId: user, botId: bot, forkId: fork }), {
          maxSize,
        });
        await serveStdio(modelSession, VERSION, stopRequested());
      });
    });

  program
    .command('openapi')
    .description('print the OpenAPI document of the HTTP methods')
    .action(() =>
      console.log(JSON.stringify(openApiDocument({ version: VERSION, url: `http://${DEFAULT_ADDRESS}` }), null, 2)),
    );
}
