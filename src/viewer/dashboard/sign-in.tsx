import type { ComputerError } from '../../protocol/errors.js';

const NEEDED =
  "The dashboard needs a token with the scope admin, such as the one in the file admin-token in the daemon's state directory.";

/** Finds the token in a link, a header or a line of a file. */
const tokenIn = (typed: string) => /\bcp[dv]_[\w-]+/.exec(typed)?.[0] ?? typed.trim().replace(/^.*#/, '');

export function SignIn({ refusal, onToken }: { refusal?: ComputerError; onToken(token: string): void }) {
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          onToken(tokenIn(String(new FormData(event.currentTarget).get('token'))));
        }}
      >
        <img class="logo" src="assets/icon.svg" alt="" />
        <h1>Sign in to computerd</h1>
        <label>
          An admin's token, or a link to the dashboard
          <input name="token" type="password" required autofocus autocomplete="current-password" />
        </label>
        {refusal && (
          <p class="banner bad" role="alert">
            {refusal.message} {NEEDED}
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="muted">
          Or run <kbd>computerd dashboard</kbd> for a link.
        </p>
      </form>
    </main>
  );
}
