"""XQC in NumPy and float64, row by row and with gradients by finite differences."""

import numpy as np
from scipy.special import softmax
from scipy.stats import norm

CRITICS = "critic_1", "critic_2"


def shared_between_atoms(returns, masses, atoms):
    """Bellemare et al.'s algorithm, with its case of a return that lands on an atom."""
    target = np.zeros(len(atoms))
    for value, mass in zip(np.clip(returns, atoms[0], atoms[-1]), masses, strict=True):
        place = np.interp(value, atoms, np.arange(len(atoms)))
        below, above = int(np.floor(place)), int(np.ceil(place))
        target[below] += mass * (1 if below == above else above - place)
        target[above] += mass * (place - below)
    return target


class SlowXqc:
    def __init__(self, weights, atoms, depth, rates):
        self.weights = {name: np.array(x, float) for name, x in weights.items()}
        self.targets = {n: x.copy() for n, x in self.weights.items() if n.startswith("critic")}
        self.first, self.second, self.steps = (dict.fromkeys(weights, 0) for _ in range(3))
        self.atoms, self.depth, self.rates = np.linspace(-5, 5, atoms), depth, rates
        self.running, self.updates, self.returns = {}, 0, []

    def collect(self, reward, over, discount):
        before = self.returns[-1] if self.returns else 0
        self.returns.append(discount * (1 - over) * before + reward)

    def forward(self, weights, network, x, mode):
        """The mode is `running`, `batch`, or `track`, which also moves the running statistics."""

        def normalized(layer, x):
            old = self.running.get(layer, (0, 1))
            mean, variance = old if mode == "running" else (x.mean(0), x.var(0))
            if mode == "track":
                self.running[layer] = 0.99 * old[0] + 0.01 * mean, 0.99 * old[1] + 0.01 * variance
            standard = (x - mean) / np.sqrt(variance + 1e-3)
            return standard * weights[f"{layer}.scale"] + weights[f"{layer}.offset"]

        x = normalized(f"{network}.input", x)
        for layer in (f"{network}.hidden.{index}" for index in range(self.depth)):
            x = np.maximum(normalized(f"{layer}.norm", x @ weights[f"{layer}.weight"]), 0)
        return x @ weights[f"{network}.output.weight"] + weights[f"{network}.output.bias"]

    def policy(self, observation, noise, mode):
        mean, u = np.split(self.forward(self.weights, "actor", observation, mode), 2, axis=1)
        std = np.exp(np.clip(u, -10, 2))
        z = mean + std * noise
        return np.tanh(z), (norm.logpdf(z, mean, std) + 2 * np.log(np.cosh(z))).sum(1)

    def masses(self, weights, pairs, mode):
        return np.array([softmax(self.forward(weights, c, pairs, mode), 1) for c in CRITICS])

    def update(self, batch, next_noise, noise):
        w, size = self.weights, len(noise)
        alpha, rewards = np.exp(w["temperature"]), batch.reward / (np.std(self.returns) + 1e-8)
        action, log_density = self.policy(batch.next_observation, next_noise, "running")
        stack = np.block([[batch.observation, batch.action], [batch.next_observation, action]])
        following, target = self.masses(self.targets, stack, "batch")[:, size:], []
        for row in range(size):
            lower = min(following[:, row], key=lambda p: p @ self.atoms)
            moved = rewards[row] + batch.discount[row] * (self.atoms - alpha * log_density[row])
            target.append(shared_between_atoms(moved, lower, self.atoms))

        def critic_loss(mode="batch"):
            return -(target * np.log(self.masses(w, stack, mode)[:, :size])).sum() / size

        def actor_loss():
            action, log_density = self.policy(batch.observation, noise, "batch")
            values = self.masses(w, np.hstack([batch.observation, action]), "running") @ self.atoms
            return (alpha * log_density - values.min(0)).mean()

        losses = {"critic_loss": critic_loss("track")}
        self.descend("critic", critic_loss)
        self.targets = {n: 0.995 * x + 0.005 * w[n] for n, x in self.targets.items()}
        entropy = -self.policy(batch.observation, noise, "track")[1].mean()
        if self.updates % 3 == 0:
            losses |= {"entropy": entropy, "actor_loss": 3 * actor_loss()}
            self.descend("actor", actor_loss)
            excess = entropy + noise.shape[1] / 2
            self.descend("temperature", lambda: np.exp(w["temperature"]) * excess)
        self.updates += 1
        return losses

    def descend(self, prefix, loss):
        slopes = {n: self.slope(n, loss) for n in self.weights if n.startswith(prefix)}
        for name, slope in slopes.items():
            rate = np.interp(self.steps[name], *self.rates)
            self.steps[name] = count = self.steps[name] + 1
            self.first[name] = 0.9 * self.first[name] + 0.1 * slope
            self.second[name] = 0.999 * self.second[name] + 0.001 * slope**2
            size = np.sqrt(self.second[name] / (1 - 0.999**count)) + 1e-8
            self.weights[name] -= rate * self.first[name] / (1 - 0.9**count) / size
            if name.endswith("weight"):
                self.weights[name] /= np.linalg.norm(self.weights[name], axis=0)

    def slope(self, name, loss):
        array, slope = self.weights[name], np.zeros(self.weights[name].shape)
        for index in np.ndindex(array.shape):
            middle, ends = array[index].copy(), []
            for step in (1e-6, -1e-6):
                array[index] = middle + step
                ends.append(loss())
            array[index], slope[index] = middle, (ends[0] - ends[1]) / 2e-6
        return slope * (abs(slope) > 1e-8)  # Adam would magnify rounding where a slope is 0.
