// A benchmark's input: ordinary C++ that instantiates much of the standard library. It plans routes on a small map.
#include <algorithm>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <unordered_map>
#include <variant>

struct Road {
    virtual ~Road() = default;
    virtual double minutes(double length) const = 0;
};
struct Street : Road {
    double minutes(double length) const override { return 2 * length; }
};
struct Ferry : Road {
    double minutes(double length) const override { return 15 + 3 * length; }
};

struct Edge {
    std::string to;
    double length;
    std::shared_ptr<const Road> road;
};
using Map = std::map<std::string, std::vector<Edge>>;
using Answer = std::variant<double, std::string>;

static Map parse(std::istream &text) {
    const std::unordered_map<std::string, std::function<std::shared_ptr<Road>()>> kinds = {
        {"street", [] { return std::make_shared<Street>(); }}, {"ferry", [] { return std::make_shared<Ferry>(); }}};
    const std::regex form(R"((\w+) -> (\w+): ([0-9.]+) by (\w+))");
    Map map;
    for (std::string line; std::getline(text, line);) {
        std::smatch parts;
        if (!std::regex_match(line, parts, form)) throw std::invalid_argument("cannot read '" + line + "'");
        map[parts[1]].push_back({parts[2], std::stod(parts[3]), kinds.at(parts[4])()});
    }
    return map;
}

static std::optional<double> fastest(const Map &map, const std::string &from, const std::string &to) {
    using Visit = std::pair<double, std::string>;
    std::priority_queue<Visit, std::deque<Visit>, std::greater<>> open;
    std::set<std::string> done;
    for (open.emplace(0, from); !open.empty();) {
        auto [minutes, town] = open.top();
        open.pop();
        if (town == to) return minutes;
        if (!done.insert(town).second) continue;
        for (const Edge &edge : map.at(town)) open.emplace(minutes + edge.road->minutes(edge.length), edge.to);
    }
    return std::nullopt;
}

static Answer ask(const Map &map, int town) try {
    return fastest(map, "t0", "t" + std::to_string(town)).value();
} catch (const std::exception &error) {
    return error.what();
}

int main() {
    std::mt19937 random(1);
    std::stringstream text;
    for (int edge = 0; edge < 120; edge++)
        text << 't' << edge % 40 << " -> t" << random() % 40 << ": " << random() % 200 / 10.0 << " by "
             << (edge % 7 ? "street" : "ferry") << '\n';
    const Map map = parse(text);
    std::vector<std::future<Answer>> questions;
    for (int town = 30; town < 42; town++) questions.push_back(std::async(std::launch::async, ask, std::cref(map), town));
    std::vector<Answer> answers;
    std::transform(questions.begin(), questions.end(), std::back_inserter(answers), [](auto &it) { return it.get(); });
    std::stable_sort(answers.begin(), answers.end());
    for (const Answer &answer : answers)
        std::visit([](const auto &value) { std::cout << std::fixed << std::setprecision(1) << value << '\n'; }, answer);
}
