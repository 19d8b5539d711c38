import { render } from 'preact';
import type { ComputerError } from '../../protocol/errors.js';
import { Dashboard } from './dashboard.js';
import { Fleet } from './fleet.js';
import { SignIn } from './sign-in.js';

/** Kept for this tab alone. */
const TOKEN = 'computerd.token';

function signIn(token: string): void {
  // Viewer links that were saved under another token belong to someone else.
  if (sessionStorage.getItem(TOKEN) !== token) sessionStorage.clear();
  sessionStorage.setItem(TOKEN, token);
  render(<Dashboard fleet={new Fleet(token)} onSignOut={signOut} />, document.body);
}

/** If the token was refused, its connection has already closed. Otherwise a reload closes the connection. */
function signOut(refusal?: ComputerError): void {
  sessionStorage.clear();
  if (refusal) render(<SignIn refusal={refusal} onToken={signIn} />, document.body);
  else location.reload();
}

addEventListener('hashchange', () => location.reload());
const token = location.hash.slice(1) || sessionStorage.getItem(TOKEN);
history.replaceState(null, '', location.pathname + location.search);
if (token) signIn(token);
else render(<SignIn onToken={signIn} />, document.body);
