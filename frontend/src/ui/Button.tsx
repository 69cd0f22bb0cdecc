import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps, MouseEvent } from "react";
import { Link, type LinkProps } from "react-router";
import { useMayWrite } from "@/api/session";

interface Look {
  variant?: "plain" | "primary" | "quiet" | "danger";
  icon?: LucideIcon;
  /** It changes something on the server, or leads to that, so a read-only token is not shown it. */
  writes?: boolean;
}

export function Spinner() {
  return <LoaderCircle className="spinner" />;
}

type ButtonProps = Look & ComponentProps<"button"> & { busy?: boolean };

export function Button({
  variant = "plain",
  icon: Icon,
  busy,
  disabled,
  className = "",
  writes,
  onClick,
  children,
  ...rest
}: ButtonProps) {
  if (!useMayWrite() && writes) return null;
  // By a double click's second half the answer may have come, and another button may be in this place.
  const click = (event: MouseEvent<HTMLButtonElement>) =>
    event.detail > 1 && (writes || rest.type === "submit") ? event.preventDefault() : onClick?.(event);
  return (
    <button
      type="button"
      className={`button ${variant} ${className}`}
      disabled={disabled || busy}
      onClick={click}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({
  label,
  variant = "quiet",
  className = "",
  ...rest
}: ButtonProps & { label: string }) {
  return (
    <Button
      variant={variant}
      className={`icon-only ${className}`}
      aria-label={label}
      title={label}
      {...rest}
    />
  );
}

export function LinkButton({ variant = "plain", icon: Icon, writes, children, ...rest }: Look & LinkProps) {
  if (!useMayWrite() && writes) return null;
  return (
    <Link className={`button ${variant}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
