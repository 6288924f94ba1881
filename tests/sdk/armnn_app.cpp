// A real Arm NN application for the tests.
//
//   armnn_app [no-timeline] [layers=N] [capture=FILE] STEP...
//
// A step is a number of inferences; `pause`, which prints "paused" and reads a line; or `idle=MS`.

#include <chrono>
#include <iostream>
#include <thread>
#include <vector>

#include "tests/example/classifier.hpp"

int main(int argc, char** argv) {
  Classifier::Options options;
  std::vector<std::string> steps;
  const auto value_of = [](const std::string& word) { return word.substr(word.find('=') + 1); };
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc)) {
    if (word == "no-timeline")
      options.timeline = false;
    else if (word.starts_with("layers="))
      options.activations = std::stoi(value_of(word));
    else if (word.starts_with("capture="))
      options.capture_file = value_of(word);
    else
      steps.push_back(word);
  }

  Classifier classifier(options);
  for (const std::string& step : steps) {
    if (step == "pause") {
      std::cout << "paused\n" << std::flush;
      std::string line;
      std::getline(std::cin, line);
    } else if (step.starts_with("idle=")) {
      std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(value_of(step))));
    } else {
      classifier.infer(std::stoi(step));
    }
  }
}
