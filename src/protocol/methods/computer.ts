import { z } from 'zod';
import { anyCall, displaySize, empty, id, tenantCall, userCall } from '../fields.js';
import { WAKE_MS_MAX } from '../limits.js';
import { method } from '../method.js';
import { recipe } from '../recipe.js';

const assignment = z.object({ providerId: z.string(), generation: z.int() });

const tenant = z.object({
  botId: z.string(),
  directory: z.string().describe('Relative to `/home/box`.'),
  display: z.string().describe('The value of `DISPLAY`, such as `:1`.'),
});

const state = z.enum(['unprovisioned', 'starting', 'running', 'stopping', 'hibernated', 'lost', 'destroyed']);
export type ComputerState = z.infer<typeof state>;

const computer = z.object({
  computerId: z.string(),
  userId: z.string(),
  state,
  assignment,
  backendGeneration: z.int(),
  containerId: z.string().optional(),
  recipe,
  tenants: z.array(tenant.extend({ desktopRunning: z.boolean() })),
});
export type ComputerDescription = z.infer<typeof computer>;

const force = z.boolean().default(false).describe('Go on even if some durable files could not be stored.');

/** A transition may have to start a backend and sync all of its files. */
const deadlineMs = () => WAKE_MS_MAX;

export const computerMethods = {
  'computer.open': method({
    summary: "Provision or wake the User's Computer, with the Bot's directory and desktop.",
    needs: 'desktop',
    dependsOn: ['backendGeneration'],
    deadlineMs,
    params: tenantCall,
    result: z.object({
      assignment,
      backendGeneration: z.int(),
      tenant,
      screen: displaySize,
      capabilities: z.array(z.string()),
    }),
  }),
  'computer.assign': method({
    summary: 'Give the User a provider and a recipe. A running Computer is synced and stopped; older handles go stale.',
    needs: 'user',
    mutates: true,
    deadlineMs,
    params: userCall.extend({
      providerId: id.optional().describe('By default the current provider, or else the default one.'),
      configuration: recipe.optional().describe('The recipe. By default the current one is kept.'),
      force,
    }),
    result: assignment,
  }),
  'computer.rebind': method({
    summary: 'Replace the container and void all work in flight. Volumes and durable files stay.',
    needs: 'user',
    mutates: true,
    deadlineMs,
    params: userCall,
    result: z.object({ backendGeneration: z.int() }),
  }),
  'computer.get': method({
    summary: "Describe the User's Computer. Never wakes it.",
    needs: 'user',
    params: userCall,
    result: computer,
  }),
  'computer.list': method({
    summary: 'Describe every Computer. Wakes none.',
    needs: 'daemon',
    params: anyCall,
    result: z.object({ computers: z.array(computer) }),
  }),
  'computer.hibernate': method({
    summary: 'End processes, sync, and remove the container. Volumes stay, and any use wakes the Computer.',
    needs: 'user',
    mutates: true,
    deadlineMs,
    params: userCall.extend({ force }),
    result: z.object({ state }),
  }),
  'computer.destroy': method({
    summary: 'Sync, then remove the container and its volumes. Durable files stay in the store.',
    needs: 'user',
    mutates: true,
    deadlineMs,
    params: userCall.extend({
      force,
      purge: z.boolean().default(false).describe("Also delete the User's files from the store."),
    }),
    result: z.object({ state }),
  }),
  'desktop.close': method({
    summary: "Stop the Bot's display and its windows, which frees a place for another Bot. Never wakes the Computer.",
    needs: 'user',
    mutates: true,
    params: tenantCall,
    result: empty,
  }),
};
