// A benchmark's workload: ordinary C++ on containers, algorithms and small value types. Particles move and meet.
#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

struct Vector {
    std::array<float, 4> parts{};
    Vector plus(const Vector &other, float factor) const {
        Vector sum;
        for (size_t i = 0; i < parts.size(); i++) sum.parts[i] = parts[i] + other.parts[i] * factor;
        return sum;
    }
    int cell() const {
        return std::accumulate(parts.begin(), parts.end(), 0, [](int key, float x) { return key * 16 + (int(x) & 15); });
    }
};
struct Particle {
    Vector place, speed;
    std::string name;
};

int main() {
    std::mt19937 random(1);
    std::vector<Particle> all(20000);
    for (Particle &one : all) {
        for (float &part : one.speed.parts) part = random() % 64 / 16.0f;
        one.name = "p" + std::to_string(random() % 5000);
    }
    size_t total = 0;
    for (int round = 0; round < 30; round++) {
        for (int step = 0; step < 32; step++)
            for (Particle &one : all) one.place = one.place.plus(one.speed, 1.0f / 32);
        std::stable_sort(all.begin(), all.end(), [](auto &a, auto &b) { return a.place.parts < b.place.parts; });
        std::unordered_map<int, std::vector<const Particle *>> cells;
        for (const Particle &one : all) cells[one.place.cell()].push_back(&one);
        std::map<std::string, size_t> meetings;
        for (const auto &[cell, inside] : cells)
            for (const Particle *one : inside) meetings[one->name] += inside.size() - 1;
        for (const auto &[name, count] : meetings) total += name.size() * count;
    }
    std::printf("%zu\n", total);
}
