import * as Dropdown from "@radix-ui/react-dropdown-menu";
import * as RadixPopover from "@radix-ui/react-popover";
import type { LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { useMayWrite } from "@/api/session";

const PLACEMENT = { className: "floating", align: "end", sideOffset: 4, collisionPadding: 8 } as const;

interface MenuProps {
  trigger: ReactElement;
  children: ReactNode;
}

export function Menu({ trigger, children }: MenuProps) {
  return (
    <Dropdown.Root modal={false}>
      <Dropdown.Trigger asChild>{trigger}</Dropdown.Trigger>
      <Dropdown.Portal>
        <Dropdown.Content {...PLACEMENT}>{children}</Dropdown.Content>
      </Dropdown.Portal>
    </Dropdown.Root>
  );
}

interface MenuItemProps {
  icon?: LucideIcon;
  /** As for a button. */
  writes?: boolean;
  onSelect: () => void;
  children: ReactNode;
}

export function MenuItem({ icon: Icon, writes, onSelect, children }: MenuItemProps) {
  if (!useMayWrite() && writes) return null;
  return (
    <Dropdown.Item className="menu-item" onSelect={onSelect}>
      {Icon && <Icon />}
      {children}
    </Dropdown.Item>
  );
}

export function Popover({ label, trigger, children }: MenuProps & { label: string }) {
  return (
    <RadixPopover.Root>
      <RadixPopover.Trigger asChild>{trigger}</RadixPopover.Trigger>
      <RadixPopover.Portal>
        <RadixPopover.Content {...PLACEMENT} aria-label={label}>
          {children}
        </RadixPopover.Content>
      </RadixPopover.Portal>
    </RadixPopover.Root>
  );
}
