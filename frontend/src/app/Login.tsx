import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { ApiError } from "@/api/client";
import { logIn, tokenIn } from "@/api/session";
import { useTitle } from "@/lib/hooks";
import { SITE_ROOT } from "@/lib/site";
import { Button } from "@/ui/Button";
import { TextField } from "@/ui/Field";

export function Login() {
  useTitle("Log in");
  const [params] = useSearchParams();
  const [text, setText] = useState("");
  const login = useMutation({
    mutationFn: () => logIn(tokenIn(text) ?? text.trim()),
    onSuccess: () => params.get("next") === "docs" && location.replace(`${SITE_ROOT}/docs`),
    meta: { showsError: true },
  });
  const refused = login.error instanceof ApiError && login.error.status === 401;
  return (
    <main className="login">
      <form
        className="card stack"
        onSubmit={(event) => {
          event.preventDefault();
          login.mutate();
        }}
      >
        <img src={`${SITE_ROOT}/favicon.svg`} alt="" width={36} height={36} />
        <h1>Log in to rldeck</h1>
        <p className="muted">
          Open the link that <code>rldeck up</code> printed, or paste it here.
        </p>
        <TextField
          label="Token or link"
          type="password"
          autoFocus
          required
          value={text}
          onChange={setText}
          error={refused ? "That is not this server’s token." : login.error?.message}
        />
        <Button type="submit" variant="primary" busy={login.isPending}>
          Log in
        </Button>
      </form>
    </main>
  );
}
