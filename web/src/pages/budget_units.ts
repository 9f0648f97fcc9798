// The units in which the bank counts its resources.

const UNIT_NAMES: Record<string, string> = {
  cpu: "CPU hours",
  gpu: "GPU hours",
  mem: "GiB hours",
  billing: "billing hours",
  su: "service units",
  money: "money",
};

export function unitNameOf(resource: string): string {
  return UNIT_NAMES[resource] ?? `${resource.replace("gpu:", "")} GPU hours`;
}

/** Gives the key of an amount such as "used". A report with service units or money has all its rows in hundredths. */
export function amountKey(resources: string[]): (amount: string) => string {
  const isPriced = resources.some((resource) => resource === "su" || resource === "money");
  return (amount) => `${amount}_${isPriced ? "hundredths" : "seconds"}`;
}
