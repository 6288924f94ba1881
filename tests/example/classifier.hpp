#pragma once

#include <memory>
#include <string>

/// A small Arm NN application: input, some activations, softmax, output. It connects when it is made.
class Classifier {
 public:
  struct Options {
    bool timeline = true;
    int activations = 2;
    std::string capture_file;  ///< For Arm NN's own copy of what it sends.
  };

  Classifier() : Classifier(Options{}) {}
  explicit Classifier(const Options& options);
  Classifier(const Classifier&) = delete;
  Classifier& operator=(const Classifier&) = delete;
  ~Classifier();

  void infer(int times);

 private:
  struct State;
  std::unique_ptr<State> state_;
};
