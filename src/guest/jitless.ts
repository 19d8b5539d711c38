/**
 * zod compiles each schema at its first use, which a new Computer's first calls would wait for. The guest's parameters are too
 * small to repay that. This module is imported before any schema is made.
 */
import { config } from 'zod';

config({ jitless: true });
