import * as z from 'zod';

export const path = z.string().trim().min(1, 'must not be empty');

export const webUrl = z.url({
  protocol: /^https?$/,
  error: 'write a whole URL, such as https://computers.example.com',
});
