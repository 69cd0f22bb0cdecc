import type { Schemas } from "@/api/client";

export function describeSpace(space: Schemas["SpaceInfo"] | null): string {
  if (!space) return "?";
  const name = space.kind.replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
  const sizes = space.n ? [space.n] : space.nvec.length > 0 ? space.nvec : space.shape;
  return sizes.length > 0 ? `${name}(${sizes.join(", ")})` : name;
}
