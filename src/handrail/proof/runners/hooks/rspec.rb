# Makes RSpec write each example's result. runners/hooked.py gives the format.
# It adds no formatter, which would turn off the default one. It loads no library before the
# examples end: that would hide a missing `require`, or clash with the version in a Gemfile.

module HandrailRSpec
  CHECKOUT = File.expand_path("../..", __dir__)
  ONLY = File.read(File.join(__dir__, "rspec.only"), encoding: "UTF-8").split("\0")
  FILES = ONLY.map { |name| name.partition("::").first }

  def self.unit(file)
    File.expand_path(file).delete_prefix("#{CHECKOUT}/")
  end

  def self.place(example)
    [unit(example.metadata[:rerun_file_path]), example.metadata[:scoped_id].split(":").map(&:to_i)]
  end

  # Not RSpec's own: it makes up a missing description as the example runs, and another if it fails.
  def self.name_of(example)
    file, numbers = place(example)
    own = example.metadata[:description_args].join(" ")
    groups = example.example_group.parent_groups.reverse.map(&:description)
    "#{file}::#{[*groups, own.empty? ? "example #{numbers.last}" : own].join(" > ")}"
  end

  def self.case_of(example)
    status, error = example.execution_result.status, example.exception
    output = error ? ["#{error.class}: #{error.message}", *error.backtrace&.first(5)] : []
    status = :skipped unless %i[passed failed].include?(status)
    { name: name_of(example), status: status, output: output.join("\n").scrub }
  end

  def self.report(examples)
    report = { cases: examples.sort_by { |each| place(each) }.map { |each| case_of(each) } }
    if RSpec.world.non_example_failure
      report.update(exit_code: 1, incomplete: "RSpec also reports an error outside of its examples")
    elsif RSpec.world.wants_to_quit || examples.any? { |each| !each.execution_result.status }
      report.update(cut_short: "RSpec stopped before it had run every test")
    end
    report
  end

  module Results
    def example_finished(*)
      PROGRESS.write(".")
      super
    end

    def close
      if equal?(RSpec.configuration.reporter) && !SESSION.closed?
        require "json"
        SESSION.write(JSON.generate(HandrailRSpec.report(examples)))
        SESSION.close
      end
      super
    end
  end

  module FewerFiles
    def files_to_run
      super.select { |file| FILES.include?(HandrailRSpec.unit(file)) }
    end
  end

  module FewerExamples
    def prune(*)
      super.select do |example|
        ([HandrailRSpec.name_of(example), HandrailRSpec.place(example).first] & ONLY).any?
      end
    end
  end

  if ENV.delete("HANDRAIL_TESTS")
    ENV["PATH"] = ENV["PATH"].split(":").reject { |entry| entry.start_with?(__dir__) }.join(":")
    SESSION = File.open(File.join(__dir__, "rspec.#{Time.now.to_f}-#{Process.pid}.json"), "w")
    PROGRESS = File.open(File.join(__dir__, "progress"), "a").tap { |file| file.sync = true }
    RSpec::Core::Reporter.prepend(Results)
    RSpec::Core::Configuration.prepend(FewerFiles) unless ONLY.empty?
    RSpec::Core::FilterManager.prepend(FewerExamples) unless ONLY.empty?
  end
end
