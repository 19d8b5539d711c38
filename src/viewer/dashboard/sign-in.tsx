export function SignIn({ refusal, onToken }: { refusal?: string; onToken(token: string): void }) {
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          onToken(String(new FormData(event.currentTarget).get('token')).trim());
        }}
      >
        <img class="logo" src="assets/icon.svg" alt="" />
        <h1>Sign in to computerd</h1>
        <label>
          An admin's token
          <input name="token" type="password" required autofocus autocomplete="current-password" />
        </label>
        {refusal && (
          <p class="banner bad" role="alert">
            {refusal}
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
