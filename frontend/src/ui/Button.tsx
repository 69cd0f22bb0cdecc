import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { Link, type LinkProps } from "react-router";

interface Look {
  variant?: "plain" | "primary" | "quiet" | "danger";
  icon?: LucideIcon;
}

export function Spinner() {
  return <LoaderCircle className="spinner" />;
}

export type ButtonProps = Look & ComponentProps<"button"> & { busy?: boolean };

export function Button({
  variant = "plain",
  icon: Icon,
  busy,
  disabled,
  className = "",
  children,
  ...rest
}: ButtonProps) {
  return (
    <button type="button" className={`button ${variant} ${className}`} disabled={disabled || busy} {...rest}>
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

export function LinkButton({ variant = "plain", icon: Icon, children, ...rest }: Look & LinkProps) {
  return (
    <Link className={`button ${variant}`} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
